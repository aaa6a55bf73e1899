#!/bin/sh
# Installs the real programs that the tests use, where it can. The tests of any that stay missing are skipped by name.
missing() { ! command -v "$1" >/dev/null; }

packages=""
missing redis-server && packages="$packages redis-server"
missing chromium && missing chromium-browser && missing google-chrome && packages="$packages chromium"
missing ffmpeg && packages="$packages ffmpeg"
missing openssl && packages="$packages openssl"
if [ -n "$packages" ]; then
    [ "$(id -u)" = 0 ] || as_root="sudo -n"
    { $as_root apt-get update -qq && $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $packages; } >/dev/null ||
        echo "Could not install:$packages"
fi

# Debian's builds of these are too old.
packages=""
missing docker-compose && packages="$packages docker-compose"
missing node && packages="$packages nodejs=26"
if [ -n "$packages" ]; then
    micromamba create -y -q -p "$PWD/$1" -c conda-forge $packages >/dev/null || echo "Could not install:$packages"
fi
