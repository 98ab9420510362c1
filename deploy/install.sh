#!/usr/bin/env bash
# Installs or upgrades the server from the checkout or package that this file is in. See docs/operating.md.
set -euo pipefail
umask 022

usage() {
  cat <<'TEXT'
Usage: install.sh [--operator NAME] [--prefix DIR] [--no-backup]
       install.sh --rollback [--prefix DIR]

As root, it installs in /opt/nucleus and starts nucleus.service, under a user of its own.
As anyone else, it installs below one folder, and starts nothing.

  --operator NAME  who gets the first token (default: operator)
  --prefix DIR     that folder, when not root (default: ~/.local/share/nucleus)
  --no-backup      do not back up the state before an upgrade
  --rollback       go back to the release before the last upgrade
TEXT
}

say() { printf 'install: %s\n' "$*" >&2; }
die() { say "$*"; exit 2; }

operator=operator prefix='' backs_up=true rolls_back=false
while (($#)); do
  case $1 in
    --operator | --prefix)
      [[ -n ${2:-} ]] || die "$1 needs a value. See --help."
      if [[ $1 == --prefix ]]; then prefix=$2; else operator=$2; fi
      shift
      ;;
    --no-backup) backs_up=false ;;
    --rollback) rolls_back=true ;;
    -h | --help) usage; exit ;;
    *) die "there is no option $1. See --help." ;;
  esac
  shift
done

source=$(dirname "$(dirname "$(realpath -- "$0")")")
if ((EUID == 0)); then
  [[ -z $prefix ]] || die 'root installs in /opt/nucleus, which the unit names. Use --prefix as another user.'
  command -v systemctl >/dev/null || die 'this host has no systemd. Run this as the user who is to run the server.'
  system=true prefix=/opt/nucleus config=/etc/nucleus state=/var/lib/nucleus backups=/var/backups/nucleus
  # The service cannot read root's home, so only the system's tools will do.
  export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin XDG_CACHE_HOME=$prefix/tools
  unset NUCLEUS_BWRAP NUCLEUS_RG
else
  prefix=$(realpath -m -- "${prefix:-${XDG_DATA_HOME:-$HOME/.local/share}/nucleus}")
  system=false config=$prefix/config/nucleus state=$prefix/state/nucleus backups=$prefix/backups
fi
nucleus=$prefix/bin/nucleus
backup=$backups/before-upgrade.tar.gz
unit=/etc/systemd/system/nucleus.service
stopped=false

has_service() { $system && [[ -d /run/systemd/system ]]; }
release_of() { readlink "$prefix/$1" || true; }
point() { ln -sfn "$2" "$prefix/.link" && mv -T "$prefix/.link" "$prefix/$1"; }

# put MODE FILE: replaces it with standard input, in one step.
put() { install -D -m "$1" /dev/stdin "$2.new" && mv -T "$2.new" "$2"; }

find_tools() {
  local found
  # shellcheck disable=SC2016
  found=$("$source/nucleus" --with-tools sh -c \
    'command -v node; echo "${NUCLEUS_BWRAP:-$(command -v bwrap)}"; echo "${NUCLEUS_RG:-$(command -v rg)}"')
  { read -r node; read -r bwrap; read -r rg || true; } <<<"$found"
}

# The package's files and the packages that it runs with, as they are here. Nothing is downloaded.
list_files() {
  "$node" -p '["nucleus", "package.json", "LICENSE", ...fs.globSync(require("./package.json").files)].sort().join("\n")'
  "$source/nucleus" --with-tools npm ls --omit=dev --all --parseable --loglevel=silent |
    tail -n +2 | xargs -r -d '\n' realpath --no-symlinks --relative-to=. -- | LC_ALL=C sort
}

pack() { tar -C "$source" --sort=name --hard-dereference --verbatim-files-from -T <(echo "$files") "$@"; }

# A release is named by its content, so that installing the same one again changes nothing.
copy_release() {
  local digest
  files=$(cd "$source" && list_files) ||
    die "packages are missing from $source/node_modules. Run there: npm install --omit=dev --ignore-scripts"
  digest=$(pack -cf - --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX | sha256sum)
  release=releases/$("$node" -p 'require(process.argv[1]).version' "$source/package.json")-${digest:0:12}
  [[ ! -d $prefix/$release ]] || return 0
  say "copying $release"
  rm -rf "$prefix/.partial"
  mkdir -p "$prefix/.partial" "$prefix/releases"
  pack -cf - --mode=u=rwX,go=rX | tar -C "$prefix/.partial" -xf - --no-same-owner
  mv -T "$prefix/.partial" "$prefix/$release"
}

prepare_system() {
  getent passwd nucleus >/dev/null ||
    useradd --system --user-group --home-dir /var/cache/nucleus --shell /usr/sbin/nologin nucleus
  install -d -m 700 -o nucleus -g nucleus "$state" "$backups" /var/cache/nucleus
  install -d -m 750 -g nucleus "$config" "$prefix/libexec"
  install -d -m 700 "$config/keys"
  install -C -m 750 -g nucleus "$bwrap" "$prefix/libexec/bwrap"
  bwrap=$prefix/libexec/bwrap
  setpriv --reuid nucleus --regid nucleus --clear-groups "$node" --version >/dev/null ||
    die "the user nucleus cannot run $node. Install Node for every user, or remove it from the system's PATH."
}

prepare_own_folder() {
  install -d -m 700 "$config" "$state" "$backups"
  "$prefix/$release/nucleus" doctor --state-dir "$state" >&2 || die 'this host cannot confine: see above.'
}

load_apparmor_profile() {
  local switches=/proc/sys/kernel/apparmor_restrict_unprivileged profile=/etc/apparmor.d/nucleus-service-bwrap
  [[ -e ${switches}_userns ]] || return 0
  put 644 "$profile" <"$source/deploy/nucleus.apparmor"
  apparmor_parser --replace "$profile" || die "AppArmor refused $profile."
  [[ $(cat "${switches}_unconfined" 2>/dev/null) != 0 ]] ||
    say 'any user may enter any AppArmor profile here, with aa-exec. To stop that, set the sysctl' \
      'kernel.apparmor_restrict_unprivileged_unconfined to 1.'
}

command_text() {
  echo '#!/bin/bash'
  echo '# Written by install.sh: nucleus, with the folders and tools of this server.'
  if $system; then
    cat <<'TEXT'
# Root would leave files that the service cannot open.
((EUID != 0)) || exec /usr/bin/setpriv --reuid nucleus --regid nucleus --init-groups --no-new-privs "$0" "$@"
[[ -O /var/lib/nucleus ]] || { echo 'nucleus: run this with sudo.' >&2; exit 2; }
export HOME=/var/cache/nucleus
unset XDG_CACHE_HOME
TEXT
    printf 'export PATH=%q\n' "${node%/*}:$PATH"
  else
    # shellcheck disable=SC2016
    printf 'export PATH=%q:$PATH\n' "${node%/*}"
  fi
  printf 'export %s=%q\n' XDG_CONFIG_HOME "${config%/*}" XDG_STATE_HOME "${state%/*}" NUCLEUS_BWRAP "$bwrap" NUCLEUS_RG "$rg"
  printf 'exec %q "$@"\n' "$prefix/current/nucleus"
}

write_first_configuration() {
  local name
  for name in server.json settings.json; do
    # The folder's mode keeps others out.
    [[ -e $config/$name ]] || printf '{\n  "version": 1\n}\n' | put 644 "$config/$name"
  done
}

stop_service() {
  has_service && systemctl --quiet is-active nucleus || return 0
  say 'stopping the server'
  systemctl stop nucleus
  stopped=true
}

# With the old release, which is the one that would restore it.
back_up() {
  say "backing up to $backup"
  rm -f "$backup.new"
  "$nucleus" backup "$backup.new" >&2 || die 'the backup failed, so nothing was upgraded. Mend that, or use --no-backup.'
  mv -T "$backup.new" "$backup"
}

switch_to() {
  local old next=$1
  old=$(release_of current)
  point current "$next"
  [[ -z $old ]] || point previous "$old"
  find "$prefix/releases" -mindepth 1 -maxdepth 1 ! -name "${next#*/}" ! -name "${old#*/}" -exec rm -rf {} +
}

# A service has nowhere to print it but the journal.
make_first_token() {
  local notes tokens=''
  [[ ! -e $state/server.db ]] || tokens=$("$nucleus" token list --json)
  [[ $tokens != *'"role": "operator"'* ]] || return 0
  # Its note that no server has used the folder is for someone who has named the wrong one.
  { notes=$("$nucleus" token create --person "$operator" --role operator 2>&1 >&3); } 3>&1 || die "$notes"
  say "that is the token of $operator. It is shown only this once."
}

start_service() {
  local port is_first=false shipped=$prefix/current/deploy/nucleus.service
  if ! cmp -s "$shipped" "$unit"; then
    stop_service
    [[ -e $unit ]] || is_first=true
    put 644 "$unit" <"$shipped"
    ! $is_first || systemctl --quiet enable nucleus
  fi
  has_service || { say 'systemd is not running. The server starts at the next boot.'; return; }
  stopped=false
  systemctl daemon-reload
  systemctl start nucleus || die 'the server did not start. See: journalctl -u nucleus'
  port=$(tr '\0' '\n' <"/proc/$(systemctl show --value -p MainPID nucleus)/environ" | sed -n 's/^NUCLEUS_PORT=//p') || true
  say "waiting for the server on port $port"
  SECONDS=0
  while ((SECONDS < 300)) && systemctl --quiet is-active nucleus; do
    if is_healthy "$port" 2>/dev/null; then
      say "$(release_of current) is serving http://127.0.0.1:$port"
      return
    fi
    sleep 1
  done
  journalctl --unit nucleus --lines 20 --no-pager --output cat >&2
  die "the server does not answer: see above.$([[ ! -e $prefix/previous ]] || echo " To go back: $0 --rollback")"
}

is_healthy() (
  exec 3<>"/dev/tcp/127.0.0.1/$1"
  printf 'GET /healthz HTTP/1.0\r\nHost: 127.0.0.1:%s\r\n\r\n' "$1" >&3
  read -r -t 5 _ status _ <&3 && [[ $status == 200 ]]
)

install_release() {
  find_tools
  copy_release
  if $system; then
    prepare_system
    load_apparmor_profile
  else
    prepare_own_folder
  fi
  write_first_configuration
  if [[ $(release_of current) != "$release" ]]; then
    stop_service
    if $backs_up && [[ -e $prefix/current && -e $state/server.db ]]; then back_up; fi
  fi
  command_text | put 755 "$nucleus"
  [[ $(release_of current) == "$release" ]] || switch_to "$release"
  make_first_token
}

roll_back() {
  [[ -d $prefix/previous ]] || die "$prefix has no earlier release to go back to."
  stop_service
  switch_to "$(release_of previous)"
  say "the state is as the newer release left it. If this one refuses it, restore $backup."
}

$rolls_back || mkdir -p "$prefix" 2>/dev/null || true
[[ -d $prefix && -w $prefix ]] || die "cannot write to $prefix. Choose another folder with --prefix."
exec 8<"$prefix"
flock --nonblock 8 || die "another install.sh is working on $prefix."
# A failure halfway leaves the server running, on whichever release is current.
trap '! $stopped || systemctl start nucleus' EXIT

if $rolls_back; then roll_back; else install_release; fi
if $system; then
  start_service
else
  say "$(release_of current) is installed. Start or restart it with:"
  printf '  %q serve --doctor --config %q\n' "$nucleus" "$config/server.json" >&2
fi
