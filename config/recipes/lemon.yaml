# Lemons, good or bad. The forest decides, and is trained on photographs: see models/lemon/card.md.
# The least size, 45 mm, is from a summary of UNECE FFV-14; the other classes follow no standard.
format: 1
name: lemon
model: lemon
features: [shape, colour, texture, mottle, defects]
segmentation:
  blush: green
  dark_contrast_pct: 25
  pale_contrast_pct: 50
grades:
  good:
  bad:
diameter: narrowest
size_classes: {undersize: 0, small: 45, medium: 56, large: 68}
density_g_cm3: 0.95
min_confidence: 0.8
