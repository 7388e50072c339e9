from varshare.cli.main import main

main()
