#!/usr/bin/env bash
# Compares the rate of fv serve under wrk with that of fv detect, on the same JPEG photos.
# Run it on a quiet machine. wrk shares the cores with the server.
set -euo pipefail
if [[ $# -ne 3 ]]; then
	echo "usage: bench/serve.sh FV MODEL DIR" >&2
	exit 2
fi
fv=$1 model=$2 photos=$3 images=${IMAGES:-2000}
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -r "$work"' EXIT

find "$photos" -iname '*.jpg' | sort >"$work/photos"
awk -v n="$images" '{ photo[NR - 1] = $0 } END { for (i = 0; NR && i < n; i++) print photo[i % NR] }' \
	"$work/photos" >"$work/batch"
TIMEFORMAT=%R
seconds=$({ time "$fv" detect --device cpu -q --model "$model" --list "$work/batch" >/dev/null 2>&3; } 3>&2 2>&1)

cat >"$work/post.lua" <<'LUA'
local requests, sent = {}, 0
function init(args)
	for path in io.lines(args[1]) do
		local file = assert(io.open(path, "rb"))
		requests[#requests + 1] = wrk.format("POST", nil, nil, file:read("*a"))
		file:close()
	end
end
function request()
	sent = sent + 1
	return requests[sent % #requests + 1]
end
LUA
mkfifo "$work/ready"
env -u FV_TOKEN "$fv" serve --device cpu "$model" --listen 127.0.0.1:0 >"$work/ready" &
read -r _ _ url <"$work/ready"
wrk --threads 1 --connections 8 --duration "$((${seconds%[.,]*} + 1))s" --timeout 60s --script "$work/post.lua" \
	"$url/detect" -- "$work/photos" | tee "$work/report"
if grep -q 'Non-2xx\|Socket errors' "$work/report"; then
	echo "some requests failed, so the rate means nothing" >&2
	exit 1
fi
awk -v n="$images" -v s="$seconds" '/^Requests\/sec/ {
	printf "batch %.1f a second, server %.1f: %.0f%%\n", n / s, $2, 100 * $2 * s / n }' "$work/report"
