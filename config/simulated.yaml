# A whole line with no hardware: `station run --config config/simulated.yaml --start`.
format: 1
name: simulated lane
recipe: apple
state_dir: ../state/simulated

board: {port: simulated}
belt: {speed_mm_s: 600, counts_per_mm: 4}
stations:
  - {offset_mm: 150, trigger_output: 0, camera: {driver: simulated}}
  - {offset_mm: 350, trigger_output: 1, camera: {driver: simulated}}
outlets:
  reject: {output: 2, offset_mm: 700, width_mm: 90, lag_ms: 30, pulse_ms: 50, grades: [reject, bad]}
  premium: {output: 3, offset_mm: 950, width_mm: 90, lag_ms: 30, pulse_ms: 50, grades: [premium, good]}
  first: {output: 4, offset_mm: 1200, width_mm: 90, lag_ms: 30, pulse_ms: 50, grades: [first]}
  second: {output: 5, offset_mm: 1450, width_mm: 90, lag_ms: 30, pulse_ms: 50, grades: [second]}

simulation:
  rate_per_s: 3
  fruit: apple
