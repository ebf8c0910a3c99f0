# Loquats. The forest says whether a fruit is saleable: see models/loquat/card.md.
# The size classes follow no standard.
format: 2
name: loquat
model: loquat
segmentation:
  blush: green
grades:
  premium: {max_decay_pct: 0, max_defect_pct: 0.5}
  first: {max_decay_pct: 0, max_defect_pct: 5}
  second: {max_decay_pct: 0, max_defect_pct: 10}
  reject:
diameter: narrowest
size_classes: {small: 0, medium: 32, large: 40}
possible_mm: [15, 90]
density_g_cm3: 1.0
min_confidence: 0.7
