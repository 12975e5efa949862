//! A listing is whole, or fails.

use super::python;
use crate::harness::World;

#[test]
fn a_listing_fails_rather_than_leave_names_out() {
    let world = World::new();
    world.host("mkdir many; cd many; seq 3000 | xargs touch").succeeds();
    let program = "
folder = sys.argv[1]
if folder == '/tmp':
    for name in range(3000 - len(os.listdir(folder))): os.mkdir(f'/tmp/{name}')
listing, files = os.scandir(folder), []
next(listing)
try:
    while True: files.append(os.open('many/1', os.O_RDONLY))
except OSError: pass
try: print(1 + len(list(listing)))
except OSError as error: print(errno.errorcode[error.errno])
for file in files: os.close(file)
while True:
    try: sys.exit(print(len(os.listdir(folder))))
    except OSError: pass";
    for folder in ["many", "/tmp"] {
        let run = python(&world, &[], program).arg(folder).under(&["prlimit", "--nofile=64"]);
        run.succeeds().prints_exactly("EMFILE\n3000\n");
    }
}
