#!/bin/bash
# What the sandbox's tests need: bubblewrap, podman with runc and gVisor, uv, an ordinary user, and the image.
# The image's base is made here from the machine's own mirror and Node.js, so no container registry is needed.
set -euo pipefail
cd "$(dirname "$0")/../.."

user=tooltrail-test
base=localhost/tooltrail-base
image=localhost/tooltrail-sandbox

needed=(bubblewrap podman runc runsc debootstrap uidmap python3)
if ! dpkg --status "${needed[@]}" >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${needed[@]}"
fi
command -v uv >/dev/null || python3 -m pip install --quiet uv
id "$user" >/dev/null 2>&1 || useradd --create-home "$user"

if ! podman image exists "$base"; then
    root=$(mktemp -d)
    trap 'rm -rf --one-file-system "$root"' EXIT
    chmod 755 "$root"
    # shellcheck disable=SC2016 # apt fills this in.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | sed -n 1p)
    debootstrap --variant=minbase --include=ca-certificates bookworm "$root" "$mirror" >/dev/null
    cp "$(node --print process.execPath)" "$root/usr/local/bin/"
    mkdir -p "$root/usr/local/lib/node_modules"
    cp -a "$(dirname "$(readlink -f "$(command -v npm)")")/.." "$root/usr/local/lib/node_modules/npm"
    ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
    # The mirrors may need the machine's own certificate authorities.
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
    printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >"$root/etc/pip.conf"
    rm -f "$root"/var/cache/apt/archives/*.deb
    tar -C "$root" -c . | podman import --quiet --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin' - "$base"
fi

if ! podman image exists "$image"; then
    podman --runtime runc build --quiet --network host --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 \
        --build-arg BASE="$base" --build-arg PYTHONS= --tag "$image" --file sandbox/Containerfile sandbox
fi

as_user() { (cd / && runuser --user "$user" -- env -i HOME="/home/$user" PATH=/usr/sbin:/usr/bin "$@"); }
# Left to itself, a rootless podman can fall back on copying the whole image for every container.
as_user mkdir -p "/home/$user/.config/containers"
printf '[storage]\ndriver = "overlay"\n' >"/home/$user/.config/containers/storage.conf"
if ! as_user podman image exists "$image"; then
    podman save "$image" | as_user podman load --quiet
fi
