# Oranges. The forest says whether a fruit is saleable: see models/orange/card.md.
# The green limit (a fifth of the skin) is from a summary of UNECE FFV-14. The size codes are
# recalled from it and unconfirmed; the standard's ranges overlap, and each code here begins at
# its range's lower end. This recipe does not certify compliance.
format: 2
name: orange
model: orange
segmentation:
  blush: green
grades:
  premium: {max_decay_pct: 0, max_defect_pct: 0.5, max_green_pct: 20}
  first: {max_decay_pct: 0, max_defect_pct: 5, max_green_pct: 20}
  second: {max_decay_pct: 0, max_defect_pct: 10}
  reject:
size_classes:
  {"0": 92, "1": 87, "2": 84, "3": 81, "4": 77, "5": 73, "6": 70, "7": 67, "8": 64, "9": 62,
   "10": 60, "11": 58, "12": 56, "13": 53, undersize: 0}
possible_mm: [30, 150]
density_g_cm3: 0.95
min_confidence: 0.7
