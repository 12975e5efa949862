//! The selected Xcode, from which Apple's `git`, `python3` and `cc` load the real programs.

use super::Search;

/// Each leads to the folder of the developer tools, if any are selected.
const SELECTED: [&str; 3] =
    ["$DEVELOPER_DIR", "/var/db/xcode_select_link", "/var/select/developer_dir"];

impl Search<'_> {
    pub(super) fn selected_xcode(&mut self) {
        for written in SELECTED {
            let named = self.finder.expand(written);
            let Some(mut found) = named.and_then(|it| self.finder.trusted(&it)) else { continue };
            // The tools also load the frameworks beside their own folder.
            if found.path.ends_with("Contents/Developer") {
                found.path.pop();
                found.path.pop();
            }
            if found.path.extension().is_some_and(|ending| ending == "app") {
                self.grant(found);
            }
        }
    }
}
