"""The classic 5-point smoother, as NumPy slices."""


def jacobi(u, steps):
    u = u.copy()
    fifth = u.dtype.type(0.2)
    for _ in range(steps):
        u[1:-1, 1:-1] = fifth * (u[1:-1, :-2] + u[1:-1, 1:-1] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1])
    return u
