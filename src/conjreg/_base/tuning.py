"""The sizes at which one route takes over from another. They change speed, and never an answer.

Modules read `tuning.NAME` at each use, so that tests can send small problems down any route.
"""

# Up to this many values, QR takes no longer than a Gram matrix and the check of its condition.
ALWAYS_QR: float = 2**13
# Up to this many values in Z, an SVD is as quick as the route through the kernel.
ALWAYS_SVD: float = 2**10

# Up to this many values, wide data of any type are copied to float64.
ALWAYS_COPIED = 2**18
# From this many rows, the product ZZ' outweighs the search for whole numbers that speeds it up.
WORTH_NARROWING = 500
# From this many values, a run of a frame's columns keeps its own type.
LARGE_RUN = 2**18

# From this many columns for each row, a binary or censored model factorises n × n matrices.
LATENT_WIDE_FROM = 0.45
# Up to this many bytes, a fit holds a file's genotypes in memory.
GENOTYPES_HELD = 2**28

# A block of X has at least this many values, and at least this many rows or columns.
BLOCK_VALUES = 2**19
BLOCK_LINES = 512

# Wide data have threads of our own from this many values, and below this many rows.
WORTH_OWN_THREADS: float = 2**17
ROWS_FOR_BLAS = 320
# A pass over a matrix takes one of those threads for each this many values.
WORTH_A_THREAD = 2**19

# Marginals are found this many at a time, or more if they have at most this many coordinates.
MARGINALS_AT_ONCE = 1024
COORDINATES_AT_ONCE = 2**19
# With this many marginals it pays to tabulate the T distribution, and to find a smaller rule for τ.
WORTH_A_TABLE: float = 4
WORTH_A_SMALL_RULE: float = 32
# With this many at once it pays to guess their quantiles from those of a few.
WORTH_PILOTS: float = 1000

# A mixture's components are kept if they hold this many values at most, and else found again.
COMPONENTS_KEPT = 2**25

# From this many rows or groups to leave out, ratios that are held at a mode are learned again by
# one step of Newton's method, and not by refits. This changes an answer in about its third digit.
MANY_LEFT_OUT = 100

# The next four do change an answer, though by no more than its Monte Carlo error.
# Up to this many columns, `select` enumerates the sets. A fixed τ, or no background, allows more.
ENUMERATED = 15
ENUMERATED_AT_ONE_TAU = 20
# Up to this many values, the columns that `select` samples from are held in double precision.
ALWAYS_DOUBLE = 2**21
# Until it has done this much work, which takes seconds, `select` aims well past its goal.
SPARE_WORK = 2.5e8
