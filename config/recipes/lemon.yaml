# Lemons, good or bad. The forest decides, and is trained on photographs: see models/lemon/card.md.
# The least size, 45 mm, is from a summary of UNECE FFV-14; the other classes follow no standard.
format: 2
name: lemon
model: lemon
segmentation:
  blush: green
grades:
  good: {max_decay_pct: 0}
  bad:
diameter: narrowest
size_classes: {undersize: 0, small: 45, medium: 56, large: 68}
possible_mm: [25, 160]
density_g_cm3: 0.95
min_confidence: 0.8
