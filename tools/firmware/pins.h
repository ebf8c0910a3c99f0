/* The pins and timers of an Arduino Uno or Nano. docs/wiring.md has the pin table. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define OUTPUTS 8

void pins_start(void);
uint32_t now_us(void);
uint32_t encoder_counts(void);
uint16_t next_boot_id(void);

bool eye_is_high(void);
bool emergency_stop_is_open(void);
bool belt_is_running(void);

/* An output floats, held off by its resistor, until it is claimed. */
void feeder_claim(bool active_low);
void feeder_set(bool on);
void output_claim(uint8_t output, bool active_low, uint16_t servo_rest_us, uint16_t servo_out_us);
void output_set(uint8_t output, bool on);
void servos_enable(bool enabled);
