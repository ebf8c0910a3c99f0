# Apples of any colour, graded by the share of their skin that is defective.
# The forest says whether a fruit is saleable: see models/apple/card.md.
format: 2
name: apple
model: apple
segmentation:
  blush: red
grades:
  premium: {max_decay_pct: 0, max_defect_pct: 0.5}
  first: {max_decay_pct: 0, max_defect_pct: 5}
  second: {max_decay_pct: 0, max_defect_pct: 10}
  reject:
size_classes: {small: 0, medium: 65, large: 75, extra-large: 85}
possible_mm: [30, 140]
density_g_cm3: 0.89  # of the volume that the outline suggests, which leaves out the shoulders
min_confidence: 0.7
