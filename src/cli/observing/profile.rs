//! Shows what stands out in a profile.

use std::cmp::Reverse;
use std::io::{self, Write};

use ptxlab::profile::{Counters, KernelProfile, Profile};
use ptxlab_ptx::{demangle, printable};

use super::shortened;

const KERNELS_SHOWN: usize = 10;

type Cost = fn(&Counters) -> u64;

/// What a kernel could do without.
const COSTS: [(&str, Cost); 5] = [
    ("divergent branches", |counters| counters.divergent_branches),
    ("load sectors more than needed", |counters| counters.global_load_sectors - counters.global_load_sectors_needed),
    ("store sectors more than needed", |counters| counters.global_store_sectors - counters.global_store_sectors_needed),
    ("bank conflicts", |counters| counters.shared_load_bank_conflicts + counters.shared_store_bank_conflicts),
    ("bytes of local memory traffic", |counters| counters.local_load_bytes + counters.local_store_bytes),
];

pub fn summary(out: &mut impl Write, profile: &Profile) -> io::Result<()> {
    let mut kernels: Vec<_> = profile.kernels.iter().collect();
    kernels.sort_by_key(|kernel| Reverse(kernel.counters.instructions));
    kernels.iter().take(KERNELS_SHOWN).try_for_each(|kernel| self::kernel(out, kernel))?;
    match kernels.len() {
        0 => writeln!(out, "ptxlab --profile: no kernel was launched"),
        1..=KERNELS_SHOWN => Ok(()),
        count => writeln!(out, "and {} more kernels", count - KERNELS_SHOWN),
    }
}

fn kernel(
    out: &mut impl Write,
    KernelProfile { name, launches, counters, lines, .. }: &KernelProfile,
) -> io::Result<()> {
    let (plural, share) = (if *launches == 1 { "" } else { "es" }, 100.0 * counters.active_lane_share().unwrap_or(0.0));
    writeln!(out, "{}", shortened(&demangle(name)))?;
    writeln!(
        out,
        "  {launches} launch{plural}, {} warp instructions, {share:.1}% of lanes active",
        counters.instructions
    )?;
    for (what, cost) in COSTS.into_iter().filter(|(_, cost)| cost(counters) > 0) {
        if let Some(worst) = lines.iter().min_by_key(|line| Reverse(cost(&line.counters))) {
            let (all, most) = (cost(counters), cost(&worst.counters));
            writeln!(out, "  {all} {what}, {most} of them at {}:{}", printable(&worst.file), worst.line)?;
        }
    }
    Ok(())
}
