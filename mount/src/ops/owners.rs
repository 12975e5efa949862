//! Owners and set-id bits.
//!
//! The daemon makes every change as itself. So where other users are let in, it does for them
//! what a disk would have done.

use std::io;

use fusejail_policy::disk::{Attributes, Stat};
use fusejail_policy::engine::{Intent, Permit};
use fuser::INodeNo;
use rustix::io::Errno;

use crate::call::Call;
use crate::error::Result;
use crate::handles::Handle;

const SET_UID: u32 = 0o4000;
const SET_GID: u32 = 0o2000;
/// The bits that make a program run as its owner or its group.
pub(super) const SET_ID: u32 = SET_UID | SET_GID;
const GROUP_EXECUTES: u32 = 0o010;

/// Who a file is said to belong to.
pub(super) fn owner_of(call: &Call, stat: &Stat) -> (u32, u32) {
    if call.mount.how().allow_other { (stat.uid, stat.gid) } else { call.mount.owner }
}

/// Where every file seems to be the caller's already, nobody else can be named.
pub(super) fn check_owner(call: &Call, change: &mut Attributes) -> Result<()> {
    if call.mount.how().allow_other {
        return Ok(());
    }
    change.uid.take_if(|uid| *uid == call.mount.owner.0);
    change.gid.take_if(|gid| *gid == call.mount.owner.1);
    change.uid.or(change.gid).map_or(Ok(()), |_| Err(Errno::PERM.into()))
}

pub(super) fn check_mode(call: &Call, change: &Attributes, stat: &Stat) -> Result<()> {
    let adds_set_id = change.mode.is_some_and(|mode| mode & SET_ID & !stat.mode != 0);
    let is_refused = adds_set_id && !stat.is_folder() && !call.mount.how().special_files;
    if is_refused { Err(Errno::PERM.into()) } else { Ok(()) }
}

/// Gives something new to its maker, and only then the set-id bits in `mode`, through `apply`.
pub(super) fn hand_over(
    call: &Call,
    at: &Permit,
    stat: Stat,
    mode: u32,
    apply: impl Fn(&Attributes) -> io::Result<Stat>,
) -> Stat {
    let (how, maker) = (call.mount.how(), call.caller.user);
    let mut change = Attributes::default();
    let mut set_id = if how.special_files && !stat.is_folder() { mode & SET_ID } else { 0 };
    if how.allow_other {
        let inherited = inherited_group(call, at);
        change.uid = Some(maker.uid).filter(|uid| *uid != stat.uid);
        change.gid = Some(inherited.unwrap_or(maker.gid)).filter(|gid| *gid != stat.gid);
        if inherited.is_some() && stat.is_folder() {
            set_id = SET_GID;
        }
    }
    change.mode = Some(stat.mode | set_id).filter(|mode| *mode != stat.mode);
    if change == Attributes::default() {
        return stat;
    }
    // Only root can give a file away. Otherwise it stays the daemon's, without set-id bits.
    apply(&change).unwrap_or(stat)
}

/// The group of the folder that holds `at`, if that passes it on.
fn inherited_group(call: &Call, at: &Permit) -> Option<u32> {
    let (policy, facts) = (call.session.policy(), call.facts());
    let folder = policy.decide(at.path().parent()?, Intent::Lookup, &facts).permit()?;
    let stat = call.stores.of(&folder).stat(&folder).ok()?;
    (stat.mode & SET_GID != 0).then_some(stat.gid)
}

/// Takes set-id bits from a file that is about to be changed, unless by root.
pub fn drop_set_id(call: &Call, handle: &Handle) -> io::Result<()> {
    // Otherwise they went when the file was opened.
    if !call.mount.how().special_files || call.caller.user.uid == 0 {
        return Ok(());
    }
    let file = handle.file.file();
    let mode = Stat::of(&file)?.mode;
    let dropped = mode & if mode & GROUP_EXECUTES != 0 { SET_ID } else { SET_UID };
    if dropped != 0 {
        // A daemon that may not do this is not root, and then the host does it.
        let _ = Attributes::mode(mode & !dropped).apply(&file);
        let _ =
            call.mount.notifier.get().map(|kernel| kernel.inval_inode(INodeNo(handle.node), -1, 0));
    }
    Ok(())
}
