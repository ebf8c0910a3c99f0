#!/bin/sh
# Install or upgrade station from this checkout, and give LANE a config if it has none.
#   sudo systemd/install.sh LANE
# With DESTDIR set, the files go under that folder and the running system is left alone.
set -eu

lane=${1:-}
case $lane in
'' | *[!A-Za-z0-9_-]*)
    echo "Usage: $0 LANE, where LANE is letters and digits, such as lane1." >&2
    exit 2
    ;;
esac
source=$(cd "$(dirname "$0")/.." && pwd)
root=${DESTDIR:-}
umask 022

"${PYTHON:-python3}" -m venv "$root/opt/station"
"$root/opt/station/bin/pip" install --quiet "$source"
mkdir -p "$root/usr/local/bin"
ln -sf /opt/station/bin/station "$root/usr/local/bin/station"

install -D -m 644 "$source/systemd/station@.service" "$root/etc/systemd/system/station@.service"
install -D -m 644 "$source/systemd/station.sysusers" "$root/etc/sysusers.d/station.conf"
install -D -m 644 "$source/systemd/station.tmpfiles" "$root/etc/tmpfiles.d/station.conf"
install -D -m 644 "$source/systemd/70-station.rules" "$root/etc/udev/rules.d/70-station.rules"
systemd-sysusers ${root:+--root="$root"} "$root/etc/sysusers.d/station.conf"
systemd-tmpfiles ${root:+--root="$root"} --create "$root/etc/tmpfiles.d/station.conf"

config=$root/etc/station/$lane.yaml
if [ ! -e "$config" ]; then
    sed "s/lane \{0,1\}1/$lane/" "$source/config/line.yaml" >"$config"
fi
# A service does not read the profile in which a camera maker's installer names its producer.
if [ -n "${GENICAM_GENTL64_PATH:-}" ] && [ ! -e "$root/etc/station/environment" ]; then
    echo "GENICAM_GENTL64_PATH=$GENICAM_GENTL64_PATH" >"$root/etc/station/environment"
fi

if [ -z "$root" ]; then
    systemctl daemon-reload
    udevadm control --reload
    udevadm trigger --subsystem-match=tty --subsystem-match=usb
fi
echo "Installed. Edit $config, then follow docs/commissioning.md."
