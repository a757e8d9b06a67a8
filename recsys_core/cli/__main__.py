from recsys_core.cli.main import main

main()
