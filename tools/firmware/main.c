/* The motor board: it fires outputs by belt position. docs/protocol.md gives its rules. */
#include <avr/interrupt.h>
#include <avr/wdt.h>
#include <string.h>

#include "link.h"
#include "pins.h"

#define QUEUE_DEPTH 32
#define MAX_PULSE_100US 20000
#define CLOCK_COUNT_US 64
#define STOP_DEBOUNCE_US 1000
#define SILENCE_SHIFT 4

enum { UNUSED, MOTOR, TRIGGER, TRANSFER };
enum { NO_ENCODER = 1, EYE_ACTIVE_LOW = 2, FEEDER_ACTIVE_LOW = 4, NO_EYE = 8 };
enum { FIRED, MISSED, REFUSED, CANCELLED };

struct output {
    uint8_t role;
    bool on;
    uint32_t offset, pulse_us, hold_us, on_since;
};

struct entry {
    struct fire fire;
    bool waiting, released; /* a transfer push waits at its position until it is released */
    uint32_t waiting_since;
};

/* An input that counts only once it has held, so that a spike of noise does nothing. */
struct input {
    bool raised, held;
    uint32_t raised_at;
};

static struct input emergency_stop, belt_stop, belt_run;
static struct configure settings = {NO_EYE, 0, 1000};
static struct output outputs[OUTPUTS];
static struct entry queue[QUEUE_DEPTH];
static uint8_t queued;
static bool armed, stop_latched, feed, feeding;
static uint32_t now, position, heard_at;

static struct {
    bool wired; /* the belt-running input has said so, and can be believed when it does not */
    bool moved;
    uint32_t position, heard_at, silence_us;
} encoder;

static struct {
    bool blocked, changing, has_front;
    uint16_t tag;
    uint32_t changed_at, changed_position, front;
} eye;

/* After a watchdog reset the watchdog stays on, at its shortest. */
__attribute__((naked, used, section(".init3"))) static void stop_watchdog(void) {
    MCUSR = 0;
    wdt_disable();
}

static void report_outcome(const struct fire *fire, uint8_t result) {
    link_report(&(struct event){OUTCOME, position, now, fire->tag, fire->output, result});
}

static void run_feeder(void) {
    feed &= link_in_session();
    feeding = armed && feed;
    for (uint8_t o = 0; o < OUTPUTS; o++) {
        if (outputs[o].role != TRANSFER) continue;
        feeding &= !eye.blocked && !outputs[o].on;
        for (uint8_t i = 0; i < queued; i++) feeding &= queue[i].fire.output != o;
    }
    feeder_set(feeding);
}

static void report_status(uint16_t token) {
    run_feeder();
    uint8_t flags = armed | stop_latched << 1 | !belt_stop.held << 2 | eye.blocked << 3 | feeding << 4;
    link_report(&(struct event){STATUS, position, now, token, flags, 0});
}

static void switch_output(uint8_t o, bool on) {
    output_set(o, on);
    outputs[o].on = on;
    outputs[o].on_since = now;
}

static void disarm(void) {
    armed = feed = eye.has_front = false;
    queued = 0;
    for (uint8_t o = 0; o < OUTPUTS; o++)
        if (outputs[o].on) switch_output(o, false);
}

static bool may_arm(void) {
    return !stop_latched && (!(settings.wiring & NO_ENCODER) || !belt_stop.held);
}

static void enqueue(const struct fire *fire) {
    if (!armed || fire->output >= OUTPUTS || !outputs[fire->output].role || queued == QUEUE_DEPTH)
        report_outcome(fire, REFUSED);
    else if ((int32_t)(fire->position - position) < 0)
        report_outcome(fire, MISSED);
    else
        queue[queued++] = (struct entry){.fire = *fire};
}

static void dequeue(uint8_t i, uint8_t result) {
    report_outcome(&queue[i].fire, result);
    memmove(&queue[i], &queue[i + 1], (--queued - i) * sizeof *queue);
}

static void read_position(void) {
    static uint32_t clock_counts, counted_to;
    now = now_us();
    uint32_t whole = (now - counted_to) / CLOCK_COUNT_US;
    clock_counts += whole;
    counted_to += whole * CLOCK_COUNT_US;
    position = settings.wiring & NO_ENCODER ? clock_counts : encoder_counts();
}

static void sample(struct input *input, bool raised) {
    if (raised && !input->raised) input->raised_at = now;
    input->raised = raised;
    input->held = raised && (input->held || now - input->raised_at >= STOP_DEBOUNCE_US);
}

/* A dead encoder is as silent as a stopped belt. Only the belt-running input tells which. */
static bool encoder_is_silent(void) {
    bool moved = position != encoder.position;
    encoder.position = position;
    encoder.moved |= moved;
    encoder.wired |= belt_run.held;
    if (moved || (!belt_run.raised && (encoder.wired || !encoder.moved))) encoder.heard_at = now;
    return encoder.silence_us && now - encoder.heard_at >= encoder.silence_us;
}

static void read_safety_inputs(void) {
    sample(&emergency_stop, emergency_stop_is_open());
    sample(&belt_run, belt_is_running());
    sample(&belt_stop, !belt_run.raised);
    bool newly_stopped = emergency_stop.held && !stop_latched;
    stop_latched |= newly_stopped;
    servos_enable(!stop_latched);
    if (newly_stopped || (armed && (!may_arm() || encoder_is_silent()))) {
        disarm();
        report_status(0);
    }
}

static void read_eye(void) {
    bool blocked = eye_is_high() != !!(settings.wiring & EYE_ACTIVE_LOW);
    if (blocked == eye.blocked || settings.wiring & NO_EYE) {
        eye.changing = false;
        return;
    }
    if (!eye.changing) {
        eye.changing = true;
        eye.changed_at = now;
        eye.changed_position = position;
    }
    if (now - eye.changed_at < settings.debounce_us) return;
    eye.blocked = blocked;
    eye.changing = false;
    if (blocked && !++eye.tag) eye.tag = 1;
    link_report(&(struct event){EYE_EDGE, eye.changed_position, eye.changed_at, eye.tag, blocked, 0});
    if (!blocked && eye.has_front && link_in_session()) {
        uint32_t middle = eye.front + (int32_t)(eye.changed_position - eye.front) / 2;
        for (uint8_t o = 0; o < OUTPUTS; o++)
            if (outputs[o].role == TRIGGER || outputs[o].role == TRANSFER)
                enqueue(&(struct fire){o, eye.tag, middle + outputs[o].offset});
    }
    eye.has_front = blocked && armed;
    eye.front = eye.changed_position;
}

static void set_output(const struct set_output *set) {
    if (armed || set->output >= OUTPUTS) return;
    uint16_t pulse = set->pulse_100us < MAX_PULSE_100US ? set->pulse_100us : MAX_PULSE_100US;
    outputs[set->output] = (struct output){
        .role = set->role, .offset = set->offset, .pulse_us = pulse * 100UL, .hold_us = set->hold_ms * 1000UL,
    };
    output_claim(set->output, set->active_low, set->servo_rest_us, set->servo_out_us);
}

static void obey(const struct command *command) {
    switch (command->type) {
    case HELLO:
        disarm();
        heard_at = now;
        for (uint8_t o = 0; o < OUTPUTS; o++) outputs[o].role = UNUSED;
        break;
    case CONFIGURE:
        disarm();
        settings = command->configure;
        uint8_t silence = settings.wiring >> SILENCE_SHIFT;
        encoder.silence_us = silence ? (uint32_t)CLOCK_COUNT_US << silence : 0;
        feeder_claim(settings.wiring & FEEDER_ACTIVE_LOW);
        break;
    case SET_OUTPUT: set_output(&command->set_output); break;
    case PING:
        heard_at = now;
        feed = command->ping.feed;
        report_status(command->ping.token);
        break;
    case ARM:
        armed = may_arm();
        encoder.wired = encoder.moved = false;
        encoder.position = position;
        encoder.heard_at = now;
        break;
    case DISARM: disarm(); break;
    case RESET: stop_latched &= emergency_stop.raised; break;
    case FIRE: enqueue(&command->fire); break;
    case CANCEL:
        for (uint8_t i = queued; i--;)
            if (queue[i].fire.output == command->fire.output && queue[i].fire.tag == command->fire.tag)
                dequeue(i, CANCELLED);
        break;
    case RELEASE:
        for (uint8_t i = 0; i < queued; i++) queue[i].released |= queue[i].fire.tag == command->release;
        break;
    }
}

static bool is_due(struct entry *entry) {
    const struct output *output = &outputs[entry->fire.output];
    if ((int32_t)(entry->fire.position - position) > 0) return entry->waiting = false;
    if (output->role != TRANSFER || entry->released) return true;
    if (!entry->waiting) entry->waiting_since = now;
    entry->waiting = true;
    return now - entry->waiting_since >= output->hold_us;
}

static void run_outputs(void) {
    for (uint8_t o = 0; o < OUTPUTS; o++)
        if (outputs[o].on && now - outputs[o].on_since >= outputs[o].pulse_us) switch_output(o, false);
    for (uint8_t i = 0; i < queued;) {
        uint8_t o = queue[i].fire.output;
        if (!is_due(&queue[i])) {
            i++;
        } else if (outputs[o].on) { /* firing now would lengthen its on-time */
            dequeue(i, MISSED);
        } else {
            switch_output(o, true);
            dequeue(i, FIRED);
        }
    }
}

int main(void) {
    pins_start();
    sei();
    link_start(next_boot_id(), QUEUE_DEPTH);
    wdt_enable(WDTO_250MS); /* if this loop ever hangs, the reset lets every output float off */
    for (;;) {
        wdt_reset();
        read_position();
        read_safety_inputs();
        read_eye();
        run_outputs();
        const struct command *command = link_receive(now);
        if (command) obey(command);
        if (now - heard_at >= settings.heartbeat_timeout_ms * 1000UL) link_end_session();
        run_feeder();
        if (!command) link_transmit(now); /* one frame a turn keeps the outputs prompt */
    }
}
