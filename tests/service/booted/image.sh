#!/bin/sh
# Builds the disk of a Debian system like this machine's, unless it is cached, and prints the folder that holds it.
# The guest has no network, so whatever docs/service.md downloads is fetched here and left where its commands find it.
set -eu
cd "$(dirname "$0")/../../.."
exec 3>&1 1>&2
PATH=$PATH:/usr/sbin
[ "$(id -u)" = 0 ] && sudo= || sudo="sudo --preserve-env=http_proxy,https_proxy"
[ "$(dpkg --print-architecture)" = amd64 ] || { echo "This needs Debian on amd64."; exit 1; }

if ! (command -v debootstrap && command -v mke2fs && command -v qemu-system-x86_64) >/dev/null; then
    $sudo apt-get update -qq
    $sudo apt-get install -qq -y --no-install-recommends debootstrap e2fsprogs qemu-system-x86
fi

suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gazed-test-service
image=$cache/$(echo "$suite" | cat - constraints.txt tests/service/booted/image.sh | sha256sum | cut -c-16)
echo "$image" >&3
[ -f "$image/disk" ] && exit

mirror=$(apt-get indextargets --format '$(REPO_URI)' "Label: Debian" "Codename: $suite" | head -n 1)
[ -n "$mirror" ] || { echo "apt knows no Debian mirror for $suite: run apt-get update."; exit 1; }
eval "$(apt-config shell http_proxy Acquire::http::Proxy)"
export http_proxy

$sudo rm -rf --one-file-system "$cache"
root=$image/root files=$image/files
mkdir -p "$files"
umask 022
$sudo debootstrap --variant=minbase --include=dbus,linux-image-amd64,python3,qemu-guest-agent,sudo,systemd-sysv,udev \
    "$suite" "$root" "$mirror" >"$image/debootstrap.log" || { tail "$image/debootstrap.log"; exit 1; }

# Debian's own Python is too old, so the guest gets this checkout's.
python=python$(cat .python-version)
$sudo cp -a "$(.venv/bin/python -c 'import sys; print(sys.base_prefix)')/." "$root/opt/$python"
# Through a link, a Python that has been moved would not find its library for a venv.
printf '#!/bin/sh\nexec /opt/%s/bin/%s "$@"\n' "$python" "$python" | $sudo install -m 755 /dev/stdin "$root/usr/local/bin/$python"

# Unpacking and compiling the dependencies takes an emulated CPU very long, so the guest's pip finds them installed.
site=/opt/gazed/lib/$python/site-packages
.venv/bin/python -c 'import sys, tomllib
project = tomllib.load(sys.stdin.buffer)["project"]
print(*project["dependencies"], *project["optional-dependencies"]["deep"], sep="\n")' <pyproject.toml >"$files/needs.txt"
.venv/bin/pip install --quiet -c constraints.txt -r "$files/needs.txt" --no-compile --target "$files$site"
.venv/bin/pip download --quiet -c constraints.txt setuptools --dest "$files/srv/wheels"
.venv/bin/python -c 'import sys, huggingface_hub, gazed.drivers.backbone.fetch as model
huggingface_hub.hf_hub_download(model.REPOSITORY, model.FILE_NAME, local_dir=sys.argv[1])' "$files/srv/hub"
$sudo cp -r "$files/opt" "$files/srv" "$root"
$sudo chroot "$root" "$python" -m compileall -qq -x /tests/ "$site"

$sudo cat "$root/vmlinuz" >"$image/kernel"
$sudo cat "$root/initrd.img" >"$image/initrd"
truncate -s 4G "$image/disk.part"
$sudo mke2fs -q -t ext4 -d "$root" "$image/disk.part"
$sudo rm -rf --one-file-system "$root" "$files"
mv "$image/disk.part" "$image/disk"
