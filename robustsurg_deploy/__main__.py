from robustsurg_deploy.cli.main import main

main(prog_name="robustsurg")
