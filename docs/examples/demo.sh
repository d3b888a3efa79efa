#!/bin/sh
# demo.sh DAEMON JOB: starts the daemon, submits the job, prints its summary and keeps serving.
set -eu

daemon=$1 job=$2
export MCMCD_LISTEN="${MCMCD_LISTEN:-127.0.0.1:8080}"
url=http://$MCMCD_LISTEN

request() {
    curl --silent --noproxy '*' \
        ${MCMCD_TOKEN_FILE:+--oauth2-bearer "$(cat "$MCMCD_TOKEN_FILE")"} "$@"
}

show_example() {
    until request --fail --output /dev/null "$url/healthz"; do
        kill -0 $$ 2> /dev/null || return
        sleep 0.1
    done
    printf '\n$ curl -d @%s "%s/v1/jobs?wait=30"\n' "$job" "$url"
    reply=$(request --show-error --data-binary "@$job" "$url/v1/jobs?wait=30")
    id=$(printf '%s' "$reply" | grep -o '"id": *"[^"]*"' | head -n 1 | cut -d '"' -f 4)
    if [ -z "$id" ]; then
        printf 'The example was refused: %s\n' "$reply" >&2
        return
    fi
    printf '$ curl %s/v1/jobs/%s/summary.txt\n\n' "$url" "$id"
    request --show-error "$url/v1/jobs/$id/summary.txt"
    printf '\nmcmcd is serving at %s. Press Ctrl-C to stop it.\n' "$url"
}

# curl's status 7 means that nothing listens there. Otherwise the example would go to a stranger.
status=0
request --max-time 2 --output /dev/null "$url/healthz" || status=$?
if [ "$status" -ne 7 ]; then
    echo "$MCMCD_LISTEN is not free. Choose another: MCMCD_LISTEN=127.0.0.1:8081 make run" >&2
    exit 1
fi

show_example &
exec "$daemon"
