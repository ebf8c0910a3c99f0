# Loquats. The forest is a starter, trained on rendered fruit: see models/loquat/card.md.
# The size classes follow no standard.
format: 1
name: loquat
model: loquat
features: [defect_pct, defect_largest_pct, green_pct]
segmentation:
  blush: green
  dark_contrast_pct: 22
  pale_contrast_pct: 55
  sound_skin:
    - {hue_deg: [0, 120], min_saturation: 0.15}
grades:
  premium: {max_defect_pct: 0.5}
  first: {max_defect_pct: 5}
  second: {max_defect_pct: 10}
  reject:
diameter: narrowest
size_classes: {small: 0, medium: 32, large: 40}
density_g_cm3: 1.0
