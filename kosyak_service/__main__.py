from kosyak_service._command import serve

if __name__ == "__main__":
    serve()
