# Pomegranates. The forest is a starter, trained on rendered fruit: see models/pomegranate/card.md.
# The size codes are recalled from Codex CXS 310 and unconfirmed. This recipe does not certify
# compliance.
format: 1
name: pomegranate
model: pomegranate
features: [defect_pct, defect_largest_pct, green_pct]
segmentation:
  blush: red
  dark_contrast_pct: 20
  pale_contrast_pct: 70
  sound_skin:
    - {hue_deg: [320, 100], min_saturation: 0.1}
grades:
  premium: {max_defect_pct: 0.5}
  first: {max_defect_pct: 5}
  second: {max_defect_pct: 10}
  reject:
size_classes: {"1": 81, "2": 71, "3": 61, "4": 51, "5": 40, undersize: 0}
density_g_cm3: 1.0
