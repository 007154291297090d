#!/bin/sh
# reuse_object.sh BUILD COMPILER... -o OBJECT -c SOURCE
# A compiler launcher for a project that includes Ingot. Compiling the library again would take most
# of the test's time, so a source that BUILD has compiled is only preprocessed, which shows that
# its flags and headers are found. Generated sources and the project's own are compiled.
set -eu
build=$1
shift
object='' previous=''
for word; do
    if [ "$previous" = -o ]; then object=$word; fi
    previous=$word
done
built=$build/CMakeFiles/${object#*CMakeFiles/}
case $word in
*/ingot-src/*) if [ -f "$built" ]; then "$@" -E && exec cp "$built" "$object"; exit 1; fi ;;
esac
exec "$@"
