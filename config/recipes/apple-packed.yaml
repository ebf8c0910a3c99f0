# The apple recipe, sized by count in an 18 kg carton and banded by red skin. See docs/packing.md.
format: 2
name: apple-packed
model: apple
segmentation:
  blush: red
grades:
  premium: {max_decay_pct: 0, max_defect_pct: 0.5}
  first: {max_decay_pct: 0, max_defect_pct: 5}
  second: {max_decay_pct: 0, max_defect_pct: 10}
  reject:
possible_mm: [30, 140]
density_g_cm3: 0.89  # of the volume that the outline suggests, which leaves out the shoulders
min_confidence: 0.7
size_by: count
carton_kg: 18
size_classes: {"64": 64, "80": 80, "100": 100, "125": 125, "163": 163, "216": 216}
colour_bands: {pale: 0, red: 50}
