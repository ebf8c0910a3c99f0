# Apples in the style of UNECE FFV-50. It needs a calibration, and does not certify compliance.
#
# From a summary of the standard: the least size (60 mm or 90 g) and Class I's skin defects.
# Recalled and unconfirmed: Class II's skin defects, and the red shares below.
# This project's own choice: what Extra allows, and the size classes.
#
# For a red variety, add min_blush_pct to extra and class-1:
# 75 and 50 for colour group A, 50 and 33 for group B, 33 and 10 for group C.
format: 2
name: apple-unece
model: apple
segmentation:
  blush: red
grades:
  extra:
    <<: &least_size {min_diameter_mm: 60, min_weight_g: 90, diameter_or_weight: true}
    max_decay_pct: 0
    max_defect_mm2: 20
    max_defect_length_mm: 6
  class-1:
    <<: *least_size
    max_decay_pct: 0
    max_defect_mm2: 100
    max_defect_length_mm: 20
  class-2:
    <<: *least_size
    max_decay_pct: 0
    max_defect_mm2: 250
    max_defect_length_mm: 40
  reject:
size_classes: {under-60: 0, 60-65: 60, 65-70: 65, 70-75: 70, 75-80: 75, 80-85: 80, 85-up: 85}
possible_mm: [30, 140]
density_g_cm3: 0.89
min_confidence: 0.7
