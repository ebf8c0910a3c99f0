#include "pins.h"

#include <avr/eeprom.h>
#include <avr/interrupt.h>
#include <avr/io.h>
#include <util/atomic.h>

enum { ENCODER_A = PD2, ENCODER_B, EYE, EMERGENCY_STOP, BELT_RUNNING, FEEDER };

#define TICKS_PER_US 2
#define SERVO_SLOT_US 2600 /* the outputs take turns, so each has a pulse every 21 ms */
#define MAX_SERVO_US 2500

struct output {
    bool active_low;
    uint16_t rest_us, out_us;
    volatile uint16_t pulse_us; /* 0 unless it is a servo */
};

static struct output outputs[OUTPUTS];
static bool feeder_active_low;
static volatile bool servos_enabled;
static volatile uint32_t counts, overflows;
static uint8_t servo_turn;
static uint16_t EEMEM boots;

/* Outputs 0 to 4 are D8 to D12, and 5 to 7 are A0 to A2. The bootloader blinks D13. */
static inline __attribute__((always_inline)) void drive(uint8_t output, bool on) {
    static const uint8_t masks[OUTPUTS] = {1, 2, 4, 8, 16, 1, 2, 4};
    volatile uint8_t *port = output < 5 ? &PORTB : &PORTC;
    if (on != outputs[output].active_low) *port |= masks[output];
    else *port &= ~masks[output];
    port[-1] |= masks[output]; /* its DDR. The level is set first, so the pin never glitches on. */
}

/* Both edges of A count, so a belt that trembles on an edge goes nowhere. */
ISR(INT0_vect) {
    uint8_t pins = PIND;
    if (((pins >> ENCODER_A) ^ (pins >> ENCODER_B)) & 1) counts++;
    else counts--;
}

ISR(TIMER1_OVF_vect) { overflows++; }

ISR(TIMER1_COMPA_vect) {
    servo_turn = (servo_turn + 1) % OUTPUTS;
    uint16_t pulse_us = outputs[servo_turn].pulse_us;
    OCR1A += SERVO_SLOT_US * TICKS_PER_US;
    if (pulse_us && servos_enabled) {
        drive(servo_turn, true);
        OCR1B = TCNT1 + pulse_us * TICKS_PER_US;
    }
}

ISR(TIMER1_COMPB_vect) {
    if (outputs[servo_turn].pulse_us) drive(servo_turn, false);
}

void pins_start(void) {
    PORTD = _BV(ENCODER_A) | _BV(ENCODER_B) | _BV(EYE) | _BV(EMERGENCY_STOP) | _BV(BELT_RUNNING);
    EICRA = _BV(ISC00);
    EIMSK = _BV(INT0);
    TCCR1A = 0;
    TCCR1B = _BV(CS11);
    TIMSK1 = _BV(TOIE1) | _BV(OCIE1A) | _BV(OCIE1B);
}

uint32_t now_us(void) {
    uint32_t laps;
    uint16_t ticks;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        ticks = TCNT1;
        laps = overflows;
        if ((TIFR1 & _BV(TOV1)) && ticks < 0x8000) laps++; /* its interrupt has yet to run */
    }
    return laps << 15 | ticks >> 1;
}

uint32_t encoder_counts(void) {
    uint32_t copy;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { copy = counts; }
    return copy;
}

uint16_t next_boot_id(void) {
    uint16_t id = eeprom_read_word(&boots) + 1;
    eeprom_update_word(&boots, id);
    return id;
}

bool eye_is_high(void) { return PIND & _BV(EYE); }
bool emergency_stop_is_open(void) { return PIND & _BV(EMERGENCY_STOP); }
bool belt_is_running(void) { return !(PIND & _BV(BELT_RUNNING)); }

void feeder_claim(bool active_low) {
    feeder_active_low = active_low;
    if (active_low) PORTD |= _BV(FEEDER);
    else PORTD &= ~_BV(FEEDER);
    DDRD |= _BV(FEEDER);
}

void feeder_set(bool on) {
    if (on != feeder_active_low) PORTD |= _BV(FEEDER);
    else PORTD &= ~_BV(FEEDER);
}

void output_claim(uint8_t output, bool active_low, uint16_t rest_us, uint16_t out_us) {
    if (rest_us > MAX_SERVO_US) rest_us = MAX_SERVO_US;
    if (out_us > MAX_SERVO_US) out_us = MAX_SERVO_US;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        outputs[output] = (struct output){active_low, rest_us, out_us ? out_us : rest_us, rest_us};
        drive(output, false);
    }
}

void output_set(uint8_t output, bool on) {
    struct output *o = &outputs[output];
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        if (o->rest_us) o->pulse_us = on ? o->out_us : o->rest_us;
        else drive(output, on);
    }
}

void servos_enable(bool enabled) { servos_enabled = enabled; }
