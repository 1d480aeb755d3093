#!/bin/sh
# Runs $SERVER so that a write past its file size limit fails, as on a full disk, rather than killing it.
trap '' XFSZ
exec "$SERVER" "$@"
