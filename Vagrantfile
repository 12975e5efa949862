# A Linux box that is ready to run the tests:
#
#   vagrant up
#   vagrant ssh -c 'sudo -i /fusejail/scripts/test'
#
# `vagrant rsync` brings later edits over. Started by root, the tests cover an ordinary user too.
rust = File.read(File.join(__dir__, "Cargo.toml"))[/^rust-version = "(.+)"/, 1]

Vagrant.configure("2") do |config|
  config.vm.box = "bento/debian-13"

  # A copy on the box's own disk, since builds are slow in a shared folder and its links are not whole.
  config.vm.synced_folder ".", "/vagrant", disabled: true
  config.vm.synced_folder ".", "/fusejail", type: "rsync", owner: "root", group: "root",
    rsync__args: ["--archive", "--delete"], rsync__exclude: ["/target/", "node_modules/"]

  %w[virtualbox parallels utm vmware_desktop].each do |name|
    config.vm.provider name do |machine|
      machine.cpus = 2
      machine.memory = 4096
    end
  end

  config.vm.provision "shell", env: { "DEBIAN_FRONTEND" => "noninteractive" }, inline: <<~SHELL
    set -eu
    apt-get update
    apt-get install --yes --no-install-recommends build-essential ca-certificates rustup
    rustup toolchain install #{rust} --profile default --no-self-update
    rustup default #{rust}
    /fusejail/scripts/setup tests
  SHELL
end
