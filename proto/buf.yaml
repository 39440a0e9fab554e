version: v2
lint:
  use: [STANDARD]
breaking:
  use: [FILE]
  # Release 0.1.0 left these options unset. A test pins their values.
  except:
    - FILE_SAME_CSHARP_NAMESPACE
    - FILE_SAME_GO_PACKAGE
    - FILE_SAME_JAVA_OUTER_CLASSNAME
    - FILE_SAME_JAVA_PACKAGE
