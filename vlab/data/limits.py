"""How much data is read. Each limit is checked before the memory for it is taken."""

FILES = 2_000
BYTES = 500_000_000  # of all files together, and of one workbook unpacked
ROWS = 2_000_000  # trials, over all animals
COLUMNS = 5_000
CELLS = 100_000_000  # of one sheet, blank ones included
HEADER_ROW = 1_000  # how far down the header may be
HEADER_CELLS = 50_000  # and how many cells may stand above it
STIMULI = 1_000  # different cues, and contexts
