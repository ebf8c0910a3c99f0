#!/bin/sh
# Install or upgrade station from this checkout, and give LANE a config if it has none.
#   sudo systemd/install.sh LANE
#   sudo systemd/install.sh --back     go back to the version before
# With DESTDIR set, the files go under that folder and the running system is left alone.
set -eu

lane=${1:-}
case $lane in
'' | *[!A-Za-z0-9_-]*)
    echo "Usage: $0 LANE, where LANE is letters and digits, such as lane1; or $0 --back." >&2
    exit 2
    ;;
esac
source=$(cd "$(dirname "$0")/.." && pwd)
root=${DESTDIR:-}
umask 022

# Each version is a virtual environment in $versions, with its unit file. $current links to one.
current=$root/opt/station
versions=$root/opt/station-versions
unit=$root/etc/systemd/system/station@.service

switch_to() {
    if [ -L "$current" ]; then
        ln -sfn "$(basename "$(readlink "$current")")" "$versions/previous"
    fi
    ln -sfn "station-versions/$1" "$current.new"
    mv -T "$current.new" "$current"
    install -D -m 644 "$current/station@.service" "$unit"
}

if [ "$lane" = --back ]; then
    if [ ! -e "$versions/previous" ]; then
        echo "There is no earlier version in $versions to go back to." >&2
        exit 1
    fi
    switch_to "$(readlink "$versions/previous")"
    [ -n "$root" ] || systemctl daemon-reload
    echo "Went back to $(readlink "$current"). Restart each lane."
    exit
fi

wanted=$(cat "$source/.python-version")
python=${PYTHON:-python$wanted}
if ! home=$("$python" -c 'import ensurepip, sys, venv; print(sys.base_prefix)' 2>/dev/null); then
    echo "This needs Python $wanted, with venv. On Ubuntu: apt install python$wanted-venv" >&2
    echo "If it is installed elsewhere, name it: PYTHON=/path/to/python $0 $lane" >&2
    exit 1
fi
case $home in
/home/* | /root/*)
    echo "$python is in $home, a home folder, which the service cannot read. Install it in /opt." >&2
    exit 1
    ;;
esac

# The version in use is not touched until the new one has been built and has measured a fruit.
mkdir -p "$versions"
new=$(mktemp -d "$versions/$(date +%Y-%m-%d)-XXXX")
trap 'rm -rf "$new"' EXIT
chmod 755 "$new"
"$python" -m venv "$new"
"$new/bin/pip" install --quiet "$source"
cp "$source/systemd/station@.service" "$new/"
echo "Compiling, which takes about a minute."
cache=$root/var/cache/station
mkdir -p "$cache"
NUMBA_CACHE_DIR=$new/compiled "$new/bin/python" -P -m station.cli.precompile
# The service owns the cache, so root must not load what it finds there.
cp -R --remove-destination "$new/compiled/." "$cache/"
trap - EXIT

if [ -d "$current" ] && [ ! -L "$current" ]; then
    # 0.1.0 was installed in place. Its scripts name that path, so they work through the link.
    [ ! -e "$unit" ] || cp "$unit" "$current/"
    mv -T "$current" "$versions/0.1.0"
    ln -s station-versions/0.1.0 "$current"
fi
switch_to "$(basename "$new")"
for old in "$versions"/*; do
    [ "$old" -ef "$current" ] || [ "$old" -ef "$versions/previous" ] || rm -rf "$old"
done
# numba has a folder in the cache for each folder of each version. 0.1.0 kept no list of its own.
if [ -d "$versions/previous/compiled" ]; then
    for kernels in "$cache"/*_????????????????????????????????????????; do
        name=$(basename "$kernels")
        [ -e "$new/compiled/$name" ] || [ -e "$versions/previous/compiled/$name" ] || rm -rf "$kernels"
    done
fi
mkdir -p "$root/usr/local/bin"
ln -sf /opt/station/bin/station "$root/usr/local/bin/station"

install -D -m 644 "$source/systemd/station.sysusers" "$root/etc/sysusers.d/station.conf"
install -D -m 644 "$source/systemd/station.tmpfiles" "$root/etc/tmpfiles.d/station.conf"
install -D -m 644 "$source/systemd/70-station.rules" "$root/etc/udev/rules.d/70-station.rules"
install -D -m 644 "$source/systemd/station.modprobe" "$root/etc/modprobe.d/station.conf"
install -D -m 644 "$source/systemd/station.sysctl" "$root/etc/sysctl.d/60-station.conf"
systemd-sysusers ${root:+--root="$root"} "$root/etc/sysusers.d/station.conf"
systemd-tmpfiles ${root:+--root="$root"} --create "$root/etc/tmpfiles.d/station.conf"

config=$root/etc/station/$lane.yaml
if [ ! -e "$config" ]; then
    sed "s/lane \{0,1\}1/$lane/" "$source/config/line.yaml" >"$config"
fi
# A service does not read the profile in which a maker's installer names its producer and libraries.
environment=$root/etc/station/environment
for name in GENICAM_GENTL64_PATH LD_LIBRARY_PATH MVCAM_COMMON_RUNENV SPINNAKER_GENTL64_CTI; do
    # To the loader, an empty entry is the working folder.
    value=$(printenv "$name" | sed 's/::*/:/g; s/^://; s/:$//')
    [ -n "$value" ] || continue
    if ! grep -qs "^$name=" "$environment"; then
        [ ! -s "$environment" ] || [ -z "$(tail -c 1 "$environment")" ] || echo >>"$environment"
        printf '%s=%s\n' "$name" "$value" >>"$environment"
    elif ! grep -qxF "$name=$value" "$environment"; then
        echo "$environment keeps its own $name. Edit it if the service needs $value." >&2
    fi
    case :$value in
    *:/home/* | *:/root/*)
        echo "$name names a home folder, which the service cannot read. Move that to /opt." >&2
        ;;
    esac
done

if [ -z "$root" ]; then
    chown -R station:station "$cache"
    systemctl daemon-reload
    systemctl restart systemd-sysctl || echo "The receive buffer is raised at the next boot." >&2
    udevadm control --reload
    udevadm trigger --subsystem-match=tty --subsystem-match=usb
fi
if [ -e "$versions/previous" ]; then
    echo "Upgraded. Restart each lane, as in: systemctl restart station@$lane"
else
    echo "Installed. Edit $config, then follow docs/commissioning.md."
fi
