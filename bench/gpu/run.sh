#!/bin/bash
# shellcheck disable=SC2329,SC2086 # The loop at the end calls the steps by name, and flags are split into words.
# Checks and times the CUDA back end on a real card. Run it from `make gpu-bundle`'s folder:
#
#   run.sh OUT [STEP...]
#
# Logs go to OUT. The steps, by default all: check suite memcheck racecheck train pytorch profile.
# pytorch reads what check wrote. They share BUDGET seconds, by default 540, and none may take over
# a third of those. CHECK_FLAGS, PRESETS, TRAIN_FLAGS and PYTHON adjust the steps.
set -u
[ $# -ge 1 ] || { sed -n '3,9s/^# \?//p' "$0" >&2; exit 2; }
mkdir -p "$1" && out=$(realpath "$1") && data=$(realpath -e "$(dirname "$0")/data") && cd "$(dirname "$0")" || exit 1
shift
[ $# -gt 0 ] || set -- check suite memcheck racecheck train pytorch profile
budget=${BUDGET:-540} scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tar -xzf programs.tar.gz -C "$scratch" || exit
export out data scratch FV_TESTDATA=$data FV_NEED_CARD=1 PATH=$scratch:$PATH

sanitize() {
	compute-sanitizer --tool "$1" --error-exitcode 1 "$scratch/gpu.test" -test.v \
		-test.run "TestSuite/exact/$2|TestNoPeakIsDropped|TestOnlyTheBestPeaks|TestSplitWindows|TestExpanded|TestAnEMStep"
}

# Runs fv on the card, and says how long it took.
timed() {
	local TIMEFORMAT="$1 took %1R s"
	time fv "${@:2}" --device cuda --quiet
}

step_suite() { gpu.test -test.v; }
step_memcheck() { sanitize memcheck .; }
# It is slow, so it takes the few cases that between them run every kernel.
step_racecheck() { sanitize racecheck '(N333_|N1_in0_|N150_|N40_|ImageScene|DenseSearch)'; }
step_check() { fv devices --check --json ${CHECK_FLAGS:-} >"$out/check.json"; }
step_pytorch() { "${PYTHON:-python3}" em_step.py "$out/check.json"; }

step_train() {
	local preset set=$data/pennfudan
	for preset in ${PRESETS:-default fast paper}; do
		timed "training with $preset" train --data "$set" --preset "$preset" ${TRAIN_FLAGS:-} --out "$scratch/$preset.safetensors" &&
			timed "evaluating it" eval --data "$set" --model "$scratch/$preset.safetensors" || return
	done
}

# Each kernel's time in a detection, with the clocks and caches left as they are. The first run checks the card.
step_profile() {
	local photos=("$data"/pennfudan/JPEGImages/*)
	fv detect --device cuda:0 "${photos[0]}" &&
		ncu --clock-control none --cache-control none --metrics gpu__time_duration.sum --print-summary per-kernel \
			"$scratch/fv" detect --device cuda:0 "${photos[@]:0:5}"
}

failed=0 table=
for step; do
	start=$SECONDS result=passed limit=$((budget - SECONDS < budget / 3 ? budget - SECONDS : budget / 3))
	if [ "$limit" -le 0 ]; then
		result='NOT RUN' && echo 'The budget was spent.'
	else
		timeout -k 2 "$limit" bash -uc "$(declare -f); step_$step"
		case $? in 0) ;; 124) result='TIMED OUT' ;; *) result=FAILED ;; esac
	fi >"$out/$step.log" 2>&1
	[ "$result" = passed ] || { failed=1 && tail -n 15 "$out/$step.log"; }
	table+=$(printf '%-10s %-9s %3d s' "$step" "$result" $((SECONDS - start)))$'\n'
done
for step; do
	case $step in train | pytorch) cat "$out/$step.log" ;; esac
done
printf '\n%s' "$table"
exit $failed
