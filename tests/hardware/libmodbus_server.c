/* 240 holding registers from 1000, served by libmodbus on a loopback port or a pty.
   Whatever is written to the first block can be read back from the second. */
#include <modbus/modbus.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    int tcp = !strcmp(argv[1], "tcp");
    modbus_t *link = tcp ? modbus_new_tcp("127.0.0.1", atoi(argv[2]))
                         : modbus_new_rtu(argv[2], 115200, 'N', 8, 2);
    modbus_mapping_t *map = modbus_mapping_new_start_address(0, 0, 0, 0, 1000, 240, 0, 0);
    modbus_set_slave(link, 7);
    int server = tcp ? modbus_tcp_listen(link, 1) : modbus_connect(link);
    if (server < 0) return 1;
    puts("ready");
    fflush(stdout);
    if (tcp) modbus_tcp_accept(link, &server);
    uint8_t request[MODBUS_MAX_ADU_LENGTH];
    for (int length; (length = modbus_receive(link, request)) >= 0;) {
        modbus_reply(link, request, length, map);
        memcpy(map->tab_registers + 120, map->tab_registers, 240);
    }
    return 0;
}
