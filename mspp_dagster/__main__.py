from mspp_dagster.cli.main import main

main()
