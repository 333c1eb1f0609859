"""The numbers that were chosen by trying products, not fitted. After changing one, run fit.py again.

A level is the logarithm of a squared distance between embeddings. Blurs are standard deviations, in patches.
"""

# Encoding
SIDE, LAYERS = 448, (8, 10)
CLOSER_SIDES = (2 * SIDE, 4 * SIDE)
UNSEEN, SEEN = 0.75, 0.9  # AUROC of the examples' levels: below which it looks closer, and from which that has helped

# The memory bank
NEAREST = 8  # A tile is compared with this many of the bank's, so more examples and more pixels cost no more for it.
FLOOR, LAYOUT_FLOOR = 50, 20  # added to a squared distance, so that a copy of a picture is not infinitely near
FINE_BLUR, LAYOUT_BLUR, MISSING_BLUR, RARITY_BLUR = 0.5, 1.5, 1.0, 0.7
PLAINEST, MARGIN = 0.25, 0.1  # This share of the OK examples is taken for clean, and any that is hardly odder.
ADMITTED, USUAL_SPREAD = 2.5, 0.15  # So is any whose levels are within so many standard deviations of theirs.
ENOUGH_CLEAN = 4  # With fewer clean examples, the others lend the bank their sound patches.

# The anomaly map
DISCOUNT = 0.4  # So much of a clean patch's own level is taken off that of a patch that is nearest to it.
TELLING_PATCHES, DISCRIMINANT_WEIGHT, SHRINKAGE = 5, 0.07, 0.05  # what the defective examples teach it
BROAD = 0.2  # A picture's broad level is that of this share of its patches, the worst.

# Regions
MOST_REGIONS = 5
PEAK = 3  # A region's level is the mean of so many patches, the worst.
EDGE = 0.55  # A region ends this far up from the map's median to its own peak.
LEAD = 0.4  # Regions follow the fine map, unless another stands out by this much more.

# Evidence
ENOUGH_EXAMPLES = 8  # Fewer cannot teach what a reject looks like beside an OK part.
CENTRING, RIDGE = 0.7, 0.4  # So much of what the examples' defects share is taken from each descriptor; its penalty
MOST_RISE = 1.0  # Defects that stand out further than this above the clean level move the threshold no more.
SIZE_GAP = 1.3  # The examples teach a size if every rejected defect is so many times as large as every tolerated one.
LONE_LEVELS = (9.8, 8.2, 9.7)  # One example shows no variation, so those of typical parts stand in.

# Review
CLOSE_CALL = (0.1, 0.5)  # The second look goes to parts that pass, as an escape costs more than scrap.
CLOSE_CALL_WITHOUT_REJECTS = (0.33, 0.7)  # No example shows a reject, so even a clean part's score is not low.
# A defect of this level is rejected if its cosine with the tolerated ones falls so far short of theirs with each other,
CLEAR, UNLIKE, EXPLAINED = 1.5, 0.1, -0.5  # and its residual ratio by them is above this.
VISIBLE = 0.35  # A region whose level is this far above the clean examples' may be a defect, even if it passes.
KNOWN = 0.1  # A defect whose descriptor has a lower cosine with every example's is of a new kind.
FAMILIAR = 10.2  # No picture is unlike the examples below this broad level. Blank ones reach 10.25 or more.
LEEWAY = {"ok": 0.4, "reject": 0.1}  # Nor is one that is only so much further out than an example.
