//! Programs that format disks, and remove volumes and backups.

use crate::classify::files::is_device;
use crate::classify::registry::Does::{Logic, Risks};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::Tracer;
use crate::model::effect::Hazard::{DestroyInfrastructure, WipeDisk};
use crate::model::text::Text;
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    program("mkfs newfs mke2fs mkswap mkdosfs mkntfs blkdiscard")
        .does(Logic(write_disk))
        .stops(&["mkfs.ext4 -F /dev/sda1", "newfs_apfs /dev/disk2s1"])
        .passes(&["mkfs.ext4 disk.img"]),
    program("wipefs")
        .flags("-a -f -n --all --force --no-act")
        .valued("-o -t --offset --types")
        .when("-a -o --all --offset")
        .unless("-n --no-act")
        .does(Logic(write_disk))
        .stops(&["wipefs -af /dev/sda"])
        .passes(&["wipefs /dev/sda", "wipefs -an /dev/sda"]),
    program("fdisk sfdisk parted sgdisk gdisk")
        .flags("-l -p --list --print --dump")
        .unless("-l -p --list --print --dump")
        .does(Logic(partition))
        .stops(&["sgdisk --zap-all /dev/sda", "parted -s /dev/sda mklabel gpt"])
        .passes(&["fdisk -l /dev/sda", "parted /dev/sda print"]),
    program("diskutil")
        .does(Logic(diskutil))
        .stops(&["diskutil reformat disk2s1", "diskutil apfs deleteContainer disk3"])
        .passes(&["diskutil list"]),
    program("asr")
        .flags("--erase -erase")
        .when("--erase -erase")
        .does(Risks(WipeDisk))
        .stops(&["asr restore -s a -t b --erase"]),
    program("cryptsetup nvme")
        .naming("luksFormat luksErase erase format sanitize")
        .does(Risks(WipeDisk))
        .stops(&["cryptsetup -q luksFormat /dev/sda2"]),
    program("zfs zpool btrfs")
        .flags("-n -v -r -R -f")
        .naming("destroy delete")
        .unless("-n")
        .does(Risks(DestroyInfrastructure))
        .stops(&["zfs destroy -r tank/data"])
        .passes(&["zfs destroy -nv tank/data"]),
    program("lvremove vgremove pvremove").does(Risks(DestroyInfrastructure)).stops(&["lvremove -f vg/data"]),
    program("tmutil")
        .subcommands(&[sub(
            "delete|deletelocalsnapshots|thinlocalsnapshots|deleteinprogress|removedestination",
            Risks(DestroyInfrastructure),
        )])
        .stops(&["tmutil delete -d /Volumes/TM -t 2026-01-01"])
        .passes(&["tmutil listbackups"]),
];

fn write_disk(tracer: &mut Tracer, call: &Invocation) -> Text {
    let may_be_disk = |operand: &Text| is_device(operand) || operand.has_unknown();
    tracer.hazard_if(call.possible_operands().into_iter().any(may_be_disk), WipeDisk);
    Text::opaque()
}

fn partition(tracer: &mut Tracer, call: &Invocation) -> Text {
    let only_prints = call.names(Names("print")) && !call.names(Names("rm mklabel mktable mkpart resizepart"));
    let dumps = call.name == "sfdisk" && call.words.iter().any(|word| word == "-d");
    if only_prints || dumps { Text::opaque() } else { write_disk(tracer, call) }
}

/// Its verbs ignore case.
fn diskutil(tracer: &mut Tracer, call: &Invocation) -> Text {
    const WIPES: Names = Names(
        "erasedisk erasevolume eraseoptical reformat zerodisk randomdisk secureerase partitiondisk splitpartition \
         mergepartitions deletevolume deletevolumegroup deletecontainer resetfusion",
    );
    tracer.hazard_if(call.words.iter().any(|word| WIPES.has(&word.word().to_ascii_lowercase())), WipeDisk);
    Text::opaque()
}
