# Pomegranates. The forest says whether a fruit is saleable: see models/pomegranate/card.md.
# The size codes are recalled from Codex CXS 310 and unconfirmed. This recipe does not certify
# compliance.
format: 2
name: pomegranate
model: pomegranate
segmentation:
  blush: red
grades:
  premium: {max_decay_pct: 0, max_defect_pct: 0.5}
  first: {max_decay_pct: 0, max_defect_pct: 5}
  second: {max_decay_pct: 0, max_defect_pct: 10}
  reject:
size_classes: {"1": 81, "2": 71, "3": 61, "4": 51, "5": 40, undersize: 0}
possible_mm: [30, 160]
density_g_cm3: 1.0
min_confidence: 0.7
