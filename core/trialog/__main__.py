from trialog_cli.main import main

main()
