version: v2
clean: true
inputs:
  - directory: ../../proto
plugins:
  - local: protoc-gen-ts_proto
    out: generated
    strategy: all
    opt: [outputServices=nice-grpc, outputServices=generic-definitions, useExactTypes=false, importSuffix=.js]
