# Apples of any colour, graded by the share of their skin that is defective.
# The forest is a starter, trained on rendered fruit: see models/apple/card.md.
format: 1
name: apple
model: apple
features: [defect_pct, defect_largest_pct, shape_score]
segmentation:
  blush: red
  russet: true
  dark_contrast_pct: 15
  pale_contrast_pct: 75
  sound_skin:
    - {hue_deg: [320, 130], min_saturation: 0.08}
grades:
  premium: {max_defect_pct: 0.5}
  first: {max_defect_pct: 5}
  second: {max_defect_pct: 10}
  reject:
size_classes: {small: 0, medium: 65, large: 75, extra-large: 85}
density_g_cm3: 0.89  # of the volume that the outline suggests, which leaves out the shoulders
