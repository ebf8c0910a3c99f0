# Oranges. The forest is a starter, trained on rendered fruit: see models/orange/card.md.
# The green limit (a fifth of the skin) is from a summary of UNECE FFV-14. The size codes are
# recalled from it and unconfirmed; the standard's ranges overlap, and each code here begins at
# its range's lower end. This recipe does not certify compliance.
format: 1
name: orange
model: orange
features: [defect_pct, defect_largest_pct, shape_score, green_pct]
segmentation:
  blush: green
  dark_contrast_pct: 25
  pale_contrast_pct: 50
  sound_skin:
    - {hue_deg: [0, 130], min_saturation: 0.25}
grades:
  premium: {max_defect_pct: 0.5, max_green_pct: 20}
  first: {max_defect_pct: 5, max_green_pct: 20}
  second: {max_defect_pct: 10}
  reject:
size_classes:
  {"0": 92, "1": 87, "2": 84, "3": 81, "4": 77, "5": 73, "6": 70, "7": 67, "8": 64, "9": 62,
   "10": 60, "11": 58, "12": 56, "13": 53, undersize: 0}
density_g_cm3: 0.95
