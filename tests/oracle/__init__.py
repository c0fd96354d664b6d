"""What hyapp should compute, in plain NumPy and SciPy. Shares no code with the product.

Types are always converted by hand, because NumPy 1 and 2 promote scalars differently.
"""
