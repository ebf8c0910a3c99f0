/* The serial protocol's framing, sessions and retransmission. See docs/protocol.md. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
    HELLO = 0x01, WELCOME, ACK,
    CONFIGURE = 0x10, SET_OUTPUT, PING, ARM, DISARM, RESET, FIRE, CANCEL, RELEASE,
    STATUS = 0x20, EYE_EDGE, OUTCOME,
};

/* The AVR is little-endian and pads nothing, so these are the bytes on the wire. */
struct configure { uint8_t wiring; uint16_t debounce_us, heartbeat_timeout_ms; };
struct set_output {
    uint8_t output, role, active_low;
    uint16_t pulse_100us;
    uint32_t offset;
    uint16_t hold_ms, servo_rest_us, servo_out_us;
};
struct ping { uint16_t token; uint8_t feed; };
struct fire { uint8_t output; uint16_t tag; uint32_t position; };

struct command {
    uint8_t type, sequence, expected;
    union {
        struct { uint8_t version; uint32_t session; } hello;
        struct configure configure;
        struct set_output set_output;
        struct ping ping;
        struct fire fire; /* Cancel is its first two fields */
        uint16_t release;
    };
};

/* Status, Eye and Outcome share a layout. Only Outcome sends `second`. */
struct event { uint8_t type; uint32_t position, time_us; uint16_t tag; uint8_t first, second; };

void link_start(uint16_t boot_id, uint8_t queue_depth);
/* The next command in order, if one has come. A Hello comes only when it begins a new session. */
const struct command *link_receive(uint32_t now);
void link_transmit(uint32_t now);
void link_report(const struct event *event);
bool link_in_session(void);
void link_end_session(void);
