#!/bin/sh
# usage: install.sh PREFIX [STAGE]
# Removes tablehaul from the prefix, and then copies a staged tree there, if one is given. A program that is
# running keeps the files that it has open.
set -eu
prefix=${1:?PREFIX is empty}
umask 022

rm -f "$prefix/bin/tablehaul" "$prefix/share/man/man1/tablehaul.1" \
  "$prefix/share/bash-completion/completions/tablehaul" "$prefix/share/zsh/site-functions/_tablehaul" \
  "$prefix/share/fish/vendor_completions.d/tablehaul.fish"
rm -rf "$prefix/share/doc/tablehaul" "$prefix/share/licenses/tablehaul"
# Under a home folder, lib/tablehaul may well be a checkout.
if [ -d "$prefix/lib/tablehaul" ]; then
  rm -f "$prefix"/lib/tablehaul/lib*.so*
  rmdir --ignore-fail-on-non-empty "$prefix/lib/tablehaul"
fi

if [ $# -gt 1 ]; then
  mkdir -p "$prefix"
  # Only files are named, so a folder that is there already keeps its mode, and a link to one stays a link.
  (cd "$2" && find . -type f -print0 | tar --create --null --files-from -) |
    tar --extract --directory "$prefix" --no-same-owner
fi
