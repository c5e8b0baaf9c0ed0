#!/bin/sh
# Runs the package's Slurm hook of the same name, up to five times, until it has done its work. A hook
# gives up after 1.8 s, and the emulator can take longer than that to start rooflinectl.
PATH=/usr/bin
name=${0##*/}
for _ in 1 2 3 4 5; do
  said=$("/usr/share/rooflined/slurm/$name" 2>&1 >/dev/null) || exit
  [ -z "$said" ] || printf '%s\n' "$said" >&2
  [ -S /run/rooflined/rooflined.sock ] || break
  # The TaskEpilog prints a report for the batch step. The other hooks print only their failures.
  case $name:$said in
    prolog: | epilog: | task-epilog:?*) break ;;
    task-epilog:) grep -q step_batch /proc/self/cgroup || break ;;
  esac
done
[ "$name" != epilog ] || : >"/tmp/epilog-of-$SLURM_JOB_ID"
