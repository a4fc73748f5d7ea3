#!/bin/sh
# protobuf's sdist has its C++ extension but not the library under it. grpcio-tools' sdist has.
set -eu
cd .xjetson/third_party/protobuf/src
grep -o "google/protobuf/[^']*\.cc" ../../../protoc_lib_deps.py | grep -v /compiler/ |
    xargs -P "$MAX_JOBS" -I FILE g++ -std=c++11 -O2 -DNDEBUG -DHAVE_PTHREAD -fPIC -I. -c FILE -o FILE.o
find . -name '*.cc.o' | sort | xargs ar qcs libprotobuf.a
