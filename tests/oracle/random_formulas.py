"""Seeded random formulas, of the operations that must give the same bits everywhere."""

from .formula import Apply, Name, Number, Rand

UNARY = ["negate", "abs", "**2", "floor", "ceil", "trunc", "round", "sign", "float32", "float64", "not", "!"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


class Formulas:
    """`read()` supplies the array reads; `names` are the weak names in scope. Results stay finite."""

    def __init__(self, random, read, names):
        self.random = random
        self.read = read
        self.names = names

    def number(self):
        return Number(self.random.choice([1, 2, 3, 0.5, 0.1, -0.7, round(self.random.uniform(0.1, 2), 6)]))

    def leaf(self):
        kind = self.random.random()
        if kind < 0.65:
            return self.read()
        if kind < 0.8:
            return self.number()
        if kind < 0.95:
            return Apply("*", Name(self.random.choice(self.names)), Number(0.013))
        return Rand()

    def condition(self, depth):
        if depth > 0 and self.random.random() < 0.4:
            operator = self.random.choice(["and", "or", "&&", "||"])
            return Apply(operator, self.condition(depth - 1), self.condition(depth - 1))
        return Apply(self.random.choice(COMPARISONS), self.formula(depth), self.leaf())

    def formula(self, depth):
        if depth <= 0:
            return self.leaf()
        choice = self.random.choice

        def part():
            return self.formula(depth - self.random.randint(1, 2))

        def positive():
            return Apply("+", Apply("abs", part()), Number(0.3))

        def middle():
            # One array's type only, as a mix of three types could be joined in two orders.
            return Apply("median", part(), *(Apply("float64", self.read()) for _ in range(choice([1, 2, 3]))))

        forms = [
            (10, lambda: Apply(choice("+-*"), part(), part())),
            (2, lambda: Apply("/", part(), positive())),
            (1, lambda: Apply(choice(["//", "%", "fmod"]), part(), positive())),
            (1, lambda: Apply(choice(["sqrt", "**0.5", "**-1"]), positive())),
            (3, lambda: Apply(choice(UNARY), part())),
            (2, lambda: Apply(choice(["min", "max", "copysign"]), part(), part())),
            (1, lambda: Apply("clip", part(), Number(-0.3), Number(0.4))),
            (1, middle),
            (2, lambda: Apply(choice(["?", "?", "where"]), self.condition(depth - 2), part(), part())),
            (1, lambda: self.condition(depth - 1)),
        ]
        weights, builders = zip(*forms, strict=True)
        return self.random.choices(builders, weights)[0]()
