*** Settings ***
Documentation       Saarinen's counts of Kyber's and Dilithium's instructions on RISC-V.
...
...                 QEMU counts the table's four rows exactly: PQClean's portable code for RV64GC and for RV64GCV
...                 with Zbb, our own vector code, and that code with a simulated Keccak instruction. The talk does
...                 not say how many inputs it took; the preset paper takes 1,000.

Library             pqlab.keywords

Suite Setup         Begin Study    ${PRESET}    platform=qemu-riscv64

Test Tags           study


*** Variables ***
# robocop: off=unused-variable
${PRESET}       short
&{SHORT}        count=${None}
&{PAPER}        count=1000
${COUNT}        ${${PRESET}}[count]
${VECTORISED}   pqclean-rvv:vlen256, pqclean-rvv:keccak
${BUILDS}       pqclean:portable, pqclean:rvv, ${VECTORISED}


*** Test Cases ***
Instructions Of Kyber768
    [Documentation]    The Keccak instruction counts as 1, as in the table's last row, and as 100, its cycles.
    [Tags]    micro
    ${results} =    Measure Algorithms    Kyber768    builds=${BUILDS}    count=${COUNT}    keccak_costs=1, 100
    Add Up Operations    ${results}    total    keygen    encaps    decaps

Signatures With A Keccak Instruction
    [Documentation]    The same what-if. Only their sponge is vectorised by hand. A hash-based signature takes
    ...    seconds to count, so it keeps its few inputs in every preset.
    [Tags]    micro
    Measure Algorithms    ML-DSA-65    builds=${VECTORISED}    count=${COUNT}    keccak_costs=1, 100
    Measure Algorithms    SLH-DSA-SHAKE-128f    builds=${VECTORISED}    keccak_costs=1, 100

Instructions Of Dilithium
    [Documentation]    PQClean's is the draft of ML-DSA from 2023, the year of the talk's counts.
    [Tags]    micro
    Measure Algorithms    Dilithium2    Dilithium5    builds=pqclean:rvv    count=${COUNT}

Where The Cycles Go
    [Documentation]    An emulator has no cycles, so this machine is profiled in its place.
    [Tags]    micro    once
    ${machines} =    Get Real Platforms
    Measure Algorithms    Kyber768    builds=pqclean, pqclean:portable    against=none    profile=True
    ...    platforms=${machines}

The Claims Are Reproduced
    [Documentation]    The report has each verdict, and the published figures beside ours.
    [Tags]    once
    Judge Study    ${CURDIR}/riscv-instructions.toml
