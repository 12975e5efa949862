import subprocess

for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
    subprocess.run(["git", *arguments], check=True)
