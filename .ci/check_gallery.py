"""Checks what the gallery printed and drew. Run it after sphinx-build, which runs the examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
OUTPUT = {
    "plot_beyond": r"Within .* (8[7-9]|9[0-3])%, .* [45]\d wide\n +Past it: .* (8[5-9]|9\d)%",
    "plot_claims": r"masses: \[0\.\], bounds: \(0\.0, None\)(?s:.*)"
    r"(: (0\.8[5-9]|0\.9\d|1\.0\d|1\.1[0-5]) times the truth\n.*?){3}",
    "plot_drift": r"Left alone: .* [56]\d\.\d%\n +Updated: .* (89|90)\.\d%",
    "plot_durations": r"50 to 64, .* 0\.0\d with the mask, and 0\.[3-9]\d without",
    "plot_forecast": r"hold (8[6-9]|9[0-5])% of the next year",
    "plot_lead_time": r"paths: ([4-9]|1[0-3])% .*\n.*independent: (1[4-9]|[23]\d)% ",
    "plot_logged_predictions": r"cover (8[7-9]|9[0-2])\.\d% of new",
    "plot_panel": r"hold (8[6-9]|9[0-6])% of the weekly .*\n.* hold (8[6-9]|9[0-6])% of the stat",
    "plot_price": r"80 m² +3[01]\d +3[67]\d .*\n.* 2[78]\d +4[01]\d .*\n.* 2[0-3]\d +4[6-9]\d ",
    "plot_profit": r"hold (8[7-9]|9[0-3])% of the profits\n.* 1\d\d wide, .* income 4\d\d",
    "plot_regions": r"west [3-5]\d%\n +By region:( \w+ (8[7-9]|9[0-3])%){3}",
    "plot_stock": r"forecast costs 5\.\d\d a product\n.* quantile costs 3\.\d\d",
    "plot_totals": r"days: .* (8[5-9]|9[0-8])% .*\n.* independent: .* [4-7]\d% ",
    "plot_width": r"vehicle = van: (1\.[89]|2|2\.[1-3]) times wider\n"
    r" +parcels = 2: 1\.[3-7] times narrower",
}

assert {path.stem for path in (ROOT / "examples" / "gallery").glob("*.py")} == set(OUTPUT)
for name, pattern in OUTPUT.items():
    page = (ROOT / "docs" / "gallery" / f"{name}.rst").read_text(encoding="utf-8")
    assert re.search(pattern, page), f"{name} did not print what it should."
    assert page.count(".. image-sg::") == 1, f"{name} must draw one picture."
